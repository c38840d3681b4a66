name: Reprobot
description: Prove a pull request by running its tests, or turn a labelled issue into a proved pull request.

inputs:
  fail-if-unproved:
    description: Whether the job fails when the result is neither `proved` nor `checked`.
    default: "true"
  sandbox:
    description: Where the repository's code runs. `local`, `container` or `e2b`.
    default: local
  python:
    description: The Python, 3.11 or newer, that runs Reprobot.
    default: python3
  path:
    description: For a pull request, the folder of the clone.
    default: .
  claim:
    description: For a pull request, what it has to show. `fix`, `check`, `refactor` or `upgrade`.
    default: fix
  anthropic-api-key:
    description: For an issue, the model's key.
    default: ""
  github-token:
    description: For an issue, the token that pushes, opens the pull request and comments.
    default: ${{ github.token }}
  approve:
    description: For an issue, whether to give every approval that the run asks for.
    default: "false"

outputs:
  outcome:
    description: "`proved`, `checked` or `unproved`. For an issue, any outcome of a run, or `skipped`."
    value: ${{ steps.run.outputs.outcome }}
  pull-request:
    description: For an issue, the address of its pull request, if there is one.
    value: ${{ steps.run.outputs.pull-request }}
  json:
    description: The path of a file with the command's JSON.
    value: ${{ steps.run.outputs.json }}
  page:
    description: For an issue, the path of the run's page, as one HTML file.
    value: ${{ steps.run.outputs.page }}

runs:
  using: composite
  steps:
    - name: Install Reprobot
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}

    - name: Run Reprobot
      id: run
      shell: bash
      # With exec, a cancellation's signal reaches the script.
      run: exec "$RUNNER_TEMP/reprobot/.venv/bin/python" -I "$GITHUB_ACTION_PATH/run.py"
      env:
        INPUT_FAIL_IF_UNPROVED: ${{ inputs.fail-if-unproved }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CLAIM: ${{ inputs.claim }}
        INPUT_APPROVE: ${{ inputs.approve }}
        INPUT_ANTHROPIC_API_KEY: ${{ github.event_name == 'issues' && inputs.anthropic-api-key || '' }}
        INPUT_GITHUB_TOKEN: ${{ github.event_name == 'issues' && inputs.github-token || '' }}
