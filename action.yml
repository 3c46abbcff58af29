name: Skiff
description: Install skiff, put its plan in the job summary, and sync a SAM or CloudFormation stack
inputs:
  stack-name:
    description: The stack, if samconfig names none
  args:
    description: More arguments for "skiff sync", one a line. No shell reads them
  sync:
    description: false stops after the plan
    default: "true"
  working-directory:
    description: The project's folder
    default: .
  version:
    description: A release's tag, or "latest". By default the tag in "uses"
runs:
  using: composite
  steps:
    # Inputs reach the script as variables, never as part of its text.
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        SKIFF_REPOSITORY: ${{ github.action_repository || github.repository }}
        SKIFF_VERSION: ${{ inputs.version || github.action_ref }}
        SKIFF_STACK_NAME: ${{ inputs.stack-name }}
        SKIFF_ARGS: ${{ inputs.args }}
        SKIFF_SYNC: ${{ inputs.sync }}
