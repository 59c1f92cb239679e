package schemas

// Project says where an agent's files came from.
type Project struct {
	// Head is the project's commit that the agent started from, if it had one.
	Head string `json:"head,omitempty"`
	// Base is the tree that the agent started with.
	Base string `json:"base,omitempty"`
}
