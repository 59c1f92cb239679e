package main

import (
	"lernie/internal/custom"
	"lernie/internal/mcp"
	"lernie/internal/skill"
)

func init() { features = append(features, custom.Feature, skill.Feature, mcp.Feature) }
