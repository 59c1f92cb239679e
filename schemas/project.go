package schemas

// Project says where an agent's files came from.
type Project struct {
	// Dir is the project's folder, on the machine where the agent started.
	Dir string `json:"dir,omitempty"`
	// Head is the project's commit that the agent started from, if it had one.
	Head string `json:"head,omitempty"`
	// Base is the tree that the agent started with.
	Base string `json:"base,omitempty"`
	// InPlace is the id of the agent that works in Dir itself. Its forks and
	// children do not.
	InPlace string `json:"in_place,omitempty"`
}
