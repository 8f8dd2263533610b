// A first eval. It needs no key: run it with `npx evalstand run`.
import { evaluate } from "evalstand";
import { contains } from "evalstand/scorers";

const CAPITALS: Record<string, string> = { France: "Paris", Japan: "Tokyo", Peru: "Lima" };

/** The task. Call your own application here. */
async function answer(question: string): Promise<string> {
  const country = question.replace("?", "").split(" ").at(-1) ?? "";
  return `The capital of ${country} is ${CAPITALS[country]}.`;
}

evaluate({
  name: "example",
  cases: [
    { id: "france", input: "What is the capital of France?", expected: "Paris" },
    { id: "japan", input: "What is the capital of Japan?", expected: "Tokyo" },
    { id: "peru", input: "What is the capital of Peru?", expected: "Lima" },
  ],
  task: answer,
  scorers: [contains()],
});
