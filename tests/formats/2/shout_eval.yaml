name: shout
cases:
  - {id: a, input: a, expected: A, metadata: {category: vowel}}
  - {id: b, input: b, expected: B}
  - {id: c, input: c, expected: see}
task:
  model: openai/gpt-4o-mini
scorers: [exact]
