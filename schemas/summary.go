package schemas

// Summary is a compaction, stored as summary/NNN.md. In requests it stands for
// every message between the goal and KeptFrom.
type Summary struct {
	// Number counts the agent's compactions, from 1.
	Number int `json:"number"`
	// Seq is its place among the messages.
	Seq      int    `json:"seq"`
	KeptFrom int    `json:"kept_from"`
	Model    string `json:"model"`
	Text     string `json:"text"`
}
