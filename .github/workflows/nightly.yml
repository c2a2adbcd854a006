name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      cells: ${{ steps.tox.outputs.cells }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - id: tox
        run: |
          cells=$(uvx --with tox-uv tox list --no-desc -d | jq -Rnc '[inputs]')
          echo "cells=$cells" >> "$GITHUB_OUTPUT"

  cell:
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        cell: ${{ fromJSON(needs.list.outputs.cells) }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/make-room
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: false  # it would hold torch's CUDA libraries
      - run: uv python install 3.8 3.11 3.13
      - name: Let probes have network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: uvx --with tox-uv tox -e ${{ matrix.cell }} -- --rl-nightly
      - name: Run this cell's scripts of the current releases' faults
        if: always()
        run: >-
          uvx --with tox-uv tox exec -e ${{ matrix.cell }} -- sh -c
          'python tools/run_fault_scripts.py ${{ matrix.cell }} "$(python tools/run_cell.py --install-only)"'
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.cell }}
          path: results/*.json

  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      UV_TORCH_BACKEND: cpu
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2, 3, 4, 5]
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv python install 3.11
      - name: Let probes have network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: uvx --with tox-uv tox -e sweep -- --part ${{ matrix.part }}/5
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-sweep-${{ matrix.part }}
          path: results/*.json

  # Both sides of each comparison are measured on one runner.
  bench:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/make-room
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: false
      - run: uv python install 3.11
      - run: uvx --with tox-uv tox -e ray26,ray240,bench,sb3-newest -- --bench
      - name: Hold the newest releases against the default stack
        if: always()
        run: uvx --with tox-uv tox -e latest -- --bench --rl-baseline=results/bench.json
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-bench
          path: results/*.json

  slow-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y strace && sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make slow

  recall:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Let probes have network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make setup && .venv/bin/python tools/recall.py

  cuda:
    if: vars.RLCONFORM_CUDA == 'true'
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uvx --with tox-uv tox -e default -- -n 1 -k cuda --require cuda --rl-results=results/cuda.json
      - if: always()
        run: uvx --with tox-uv tox -e bench -- -k cuda --require cuda --rl-results=results/bench-cuda.json
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-cuda
          path: results/*cuda.json

  platform:
    name: ${{ matrix.os }} (not yet run)
    runs-on: ${{ matrix.os }}-latest
    timeout-minutes: 60
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        os: [macos, windows]
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv python install 3.11
      - run: uvx --with tox-uv tox -e default -- --rl-results=results/${{ matrix.os }}.json
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.os }}
          path: results/${{ matrix.os }}.json

  faults-command:
    needs: [cell, sweep]
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: results
          merge-multiple: true
      - run: uv venv --python 3.11 && uv pip install --editable . hypothesis gymnasium
      - name: Hold `rlconform faults` against the result files
        run: RLCONFORM_RESULT_FILES=results .venv/bin/pytest tests/test_faults_agree.py
      - run: .venv/bin/python tools/measure.py faults

  report:
    needs: [list, cell, sweep, bench, cuda, platform]
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: results
          merge-multiple: true
      - name: Merge the result files
        env:
          CELLS: ${{ join(fromJSON(needs.list.outputs.cells || '[]'), ',') }}
        run: |
          mkdir -p results
          uvx --from . rlconform report results --expect "$CELLS" -o site
          cat site/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  # A workflow's token cannot switch Pages on. First choose Settings > Pages > Source: GitHub Actions.
  publish:
    needs: report
    if: always() && needs.report.result == 'success' && vars.RLCONFORM_PAGES == 'true'
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
