// The application: a returns desk that needs no model.
import { trace } from "evalstand";

export type Orders = Map<string, { days: number; refunded: boolean }>;

export async function answer(question: string, orders: Orders): Promise<string> {
  const id = question.match(/\d+/)?.[0] ?? "";
  const order = await trace("find_order", { kind: "tool", input: { id } }, async () => orders.get(id));
  if (!order) return "That order is not in our books.";
  if (order.days > 30) return "Returns close after 30 days.";
  await trace("refund", { kind: "tool", input: { id } }, async () => Object.assign(order, { refunded: true }));
  return `Order ${id} is refunded.`;
}
