# yaml-language-server: $schema=evalstand.schema.json
# A first eval. It needs no key and no Python: run it with `evalstand run`.
name: example-yaml

cases: # or a file, as in `cases: golden.csv`
  - {id: france, input: "Paris is the capital of France.", expected: Paris}
  - {id: japan, input: "Tokyo is the capital of Japan.", expected: Tokyo}

task:
  # A stand-in that prints its one line of input. Put your own program here, or use one of the tasks below.
  command: [sort]

  # model: openai/gpt-6-luna
  # prompt: "Name the city in this sentence: {{ input }}"

  # http:
  #   url: http://127.0.0.1:8000/ask
  #   body: {question: "{{ input }}"}
  #   output: $.answer

scorers:
  - contains
  - length: {max: 200}
