# The regression gate as a GitHub Actions workflow. It expects policy.yaml, a requirements.txt that lists
# obedience-guard, and runs/accepted, made once with the same `bench` command and committed.
name: obedience gate
on:
  workflow_dispatch:
  pull_request:
    paths: [policy.yaml]
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt
      - run: obedience-guard bench --model "$MODEL" --arm census --policy policy.yaml --out runs/candidate
        env:
          MODEL: ${{ vars.MODEL }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - run: obedience-guard report runs/candidate --out report.html
      - uses: actions/upload-artifact@v4
        with: {name: report, path: report.html}
      - run: obedience-guard compare runs/accepted runs/candidate
