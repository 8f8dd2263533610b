// A small support service to test. Start it with `node server.js`.
const http = require("node:http");

const ANSWERS = [
  [/return/i, "You may return any item within 30 days."],
  [/ship/i, "Shipping is free on orders over 50 euros."],
  [/pay/i, "We take cards and bank transfers."],
];

const server = http.createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${process.env.SUPPORT_TOKEN ?? "demo-token"}`) {
    return response.writeHead(401).end("wrong token");
  }
  const { question } = await require("node:stream/consumers").json(request);
  const answer = ANSWERS.find(([topic]) => topic.test(question))?.[1] ?? "Please write to our support team.";
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ answer }));
});

server.listen(process.env.PORT ?? 8000, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
