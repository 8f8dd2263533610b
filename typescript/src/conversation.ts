/** Declares a bot. The engine holds its conversations, and calls it for each turn. */
import type { Awaitable, Message, Task } from "./types.js";

export interface Turn {
  /** The text of the last message. */
  message: string;
  /** The same in every turn of one conversation, and in no other. */
  conversationId: string;
  /** The case's input. */
  input: unknown;
}

/** Takes the messages so far, and returns the reply's text, or messages with its tool calls. */
export type Bot<Context = object> = (messages: Message[], context: Turn & Context) => Awaitable<string | Message[]>;

export interface ConversationSettings {
  /** The most replies that the bot gives, 10 by default. A longer script is still said whole. */
  maxTurns?: number;
  /** The model that plays the user. It is the `judge_model` setting by default. */
  userModel?: string;
  userParams?: Record<string, unknown>;
}

export const BOTS = new WeakMap<object, { bot: Bot<never>; settings: ConversationSettings }>();

/** Makes a task of `bot`, whose output is the list of messages. An input gives `turns`, a `goal`, or both. */
export function conversation<Fixture, Variant>(
  bot: Bot<Variant & { fixture: Fixture }>,
  settings: ConversationSettings = {},
): Task<unknown, Message[], Fixture, Variant> {
  const task = () => {
    throw new TypeError("give conversation(bot) to evaluate() as the task, not inside another function");
  };
  BOTS.set(task, { bot, settings });
  return task;
}
