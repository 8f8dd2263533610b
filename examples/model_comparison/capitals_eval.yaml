# yaml-language-server: $schema=../../docs/evalstand.schema.json
# Two models and two prompts, side by side. It needs OPENAI_API_KEY, in the environment or in .env.
name: capitals
cases: capitals.jsonl
task:
  model: openai/gpt-4o-mini
  prompt: {file: prompt.txt}
  temperature: 0
variants:
  mini: {style: one word}
  mini-wordy: {style: a full sentence}
  large: {style: one word, model: openai/gpt-4o}
scorers: [contains]
