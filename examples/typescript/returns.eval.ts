// Run it with `npx evalstand run`, in a project that has the package installed.
import { evaluate } from "evalstand";
import { contains, maxSteps } from "evalstand/scorers";
import { answer, type Orders } from "./shop";

evaluate({
  name: "returns",
  cases: [
    { id: "recent", input: "Please refund order 7", expected: "refunded" },
    { id: "old", input: "Please refund order 8", expected: "30 days" },
    { id: "unknown", input: "Please refund order 9", expected: "not in our books" },
  ],
  fixture: (): Orders =>
    new Map([
      ["7", { days: 3, refunded: false }],
      ["8", { days: 90, refunded: false }],
    ]),
  task: (question, { fixture }) => answer(question, fixture),
  scorers: [
    contains(),
    maxSteps(2),
    function keepsItsWord({ output, fixture }) {
      return output.includes("refunded") === [...fixture.values()].some((order) => order.refunded);
    },
  ],
});
