// Reads a ticket on standard input, and prints its team and urgency as JSON.
const ticket = require("node:fs").readFileSync(0, "utf8");

const team = /invoice|refund|charge/i.test(ticket) ? "billing" : "technical";
console.log(JSON.stringify({ team, urgent: /outage|twice|urgent/i.test(ticket) }));
