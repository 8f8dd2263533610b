# yaml-language-server: $schema=../../docs/evalstand.schema.json
# Two models and two prompts, side by side. It needs OPENAI_API_KEY, in the environment or in .env.
name: capitals
cases: capitals.jsonl
task:
  model: openai/gpt-6-luna
  prompt: {file: prompt.txt}
  temperature: 0
  params: {reasoning_effort: none} # these models take a temperature only with reasoning off
variants:
  small: {style: one word}
  small-wordy: {style: a full sentence}
  large: {style: one word, model: openai/gpt-6-sol}
scorers: [contains]
