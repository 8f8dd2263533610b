name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.10", "3.x"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: sudo apt-get install -y tmux
      - run: make test
      - run: make lint
        if: matrix.python == '3.x'
