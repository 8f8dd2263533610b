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
      fail-fast: false
      matrix:
        python: ["3.10", "3.15"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: sudo apt-get install -y tmux
      - run: make test
      - run: make lint
        if: matrix.python == '3.15'
  other-systems:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo check --workspace --all-targets --locked
      - run: pip install --editable . && evalstand run examples/faq_bot
