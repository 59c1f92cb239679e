package main

import "lernie/internal/workspace"

// openRepoAsOperator is openRepo for the verbs that write, which no agent may use.
func openRepoAsOperator(args []string) (*workspace.Workspace, error) {
	ws, err := openRepoEvenReadOnly(args)
	if err != nil {
		return nil, err
	}
	return ws, ws.CheckWritable()
}

// openRepoEvenReadOnly is for an operator's verbs that are of use with no writing.
func openRepoEvenReadOnly(args []string) (*workspace.Workspace, error) {
	ws, err := openRepo(args)
	if err != nil {
		return nil, err
	}
	return ws, ws.CheckOperator()
}

// openAgentAsOperator is openAgent for the verbs that no agent may use.
func openAgentAsOperator(args []string) (ws *workspace.Workspace, id string, err error) {
	if ws, err = openRepoAsOperator(args); err == nil {
		id, err = ws.Resolve(args[1])
	}
	return ws, id, err
}
