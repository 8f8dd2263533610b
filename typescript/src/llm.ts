/** Model calls that are traced, priced, limited and cached, in one form for every provider. */
import { camelKeys, snakeKeys, snapshot } from "./json.js";
import { link } from "./link.js";
import type { Message, ModelCall } from "./types.js";

export interface Reply extends ModelCall {
  /** The answer, without the model's reasoning. */
  text: string;
  reasoning: string | null;
  refusal: string | null;
  /** True when the reply ran into a token limit. */
  cutOff: boolean;
  latencyMs: number;
  /** The reply as a message, to send back with the next turn. */
  message: Message;
  /** The provider's body. */
  raw: unknown;
}

/** OpenAI's parameters in camelCase, which are translated for the provider. Others pass through in snake_case. */
export interface Params {
  temperature?: number;
  maxTokens?: number;
  apiBase?: string;
  apiKey?: string;
  /** Fields that are added to the request as they are. */
  extraBody?: object;
  bypassCache?: boolean;
  [other: string]: unknown;
}

/** Asks `model`, which is `provider/name` or a well-known name. A string is the user's one message. */
export async function call(model: string, messages: string | readonly Message[], params: Params = {}): Promise<Reply> {
  const request = { model: String(model), messages: snapshot(messages), params: snapshot(snakeKeys(params)) };
  return camelKeys(await link("llm.call()").ask({ model: request })) as unknown as Reply;
}
