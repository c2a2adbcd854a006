# Holds a pull request's stack against that of its base branch.
name: upgrade gate

on:
  pull_request:
    paths: [pyproject.toml]  # from the repository's root, where this folder's files belong

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: astral-sh/setup-uv@v6
      - name: Install rlconform
        env:
          # A repository variable: the URL of a wheel, or git+URL of your copy of rlconform.
          SOURCE: ${{ vars.RLCONFORM_SOURCE }}
        run: uv tool install --python 3.11 "rlconform @ $SOURCE"
      - name: Install the old stack and the new one
        run: |
          mkdir "$RUNNER_TEMP/base"
          git show "origin/$GITHUB_BASE_REF:./pyproject.toml" > "$RUNNER_TEMP/base/pyproject.toml"
          uv venv --python 3.11 .old && uv pip install --python .old -r "$RUNNER_TEMP/base/pyproject.toml"
          uv venv --python 3.11 .new && uv pip install --python .new -r pyproject.toml
      - name: Check both
        # Status 1 is a failing case, which diff weighs. Any other is a run that went wrong.
        run: |
          rlconform check --rl-python .old --rl-results results/old.json || [ $? = 1 ]
          rlconform check --rl-python .new --rl-results results/new.json || [ $? = 1 ]
          rlconform report results -o site
          cat site/summary.md >> "$GITHUB_STEP_SUMMARY"
      # It fails on a regression (1), and where cases no longer run (2).
      - run: rlconform diff results/old.json results/new.json
