package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"lernie/internal/config"
	"lernie/internal/text"
	"lernie/schemas"
)

const (
	defaultWindow    = 200_000
	defaultMaxTokens = 32_000
	anthropicURL     = "https://api.anthropic.com"
	anthropicModel   = "claude-sonnet-5-5"
)

// Registry is the providers that this machine knows.
type Registry struct{ models schemas.Models }

// Load reads models.yaml, and lays it over the built-in providers.
func Load() (*Registry, error) {
	models, err := config.LoadModels()
	if err != nil {
		return nil, err
	}
	if models.Providers == nil {
		models.Providers = map[string]schemas.Provider{}
	}
	builtin := models.Providers["anthropic"]
	builtin.Protocol = cmp.Or(builtin.Protocol, "anthropic")
	builtin.BaseURL = cmp.Or(builtin.BaseURL, os.Getenv("ANTHROPIC_BASE_URL"), anthropicURL)
	builtin.APIKeyEnv = cmp.Or(builtin.APIKeyEnv, "ANTHROPIC_API_KEY")
	if os.Getenv(builtin.APIKeyEnv) == "" && os.Getenv("ANTHROPIC_AUTH_TOKEN") != "" {
		builtin.APIKeyEnv = "ANTHROPIC_AUTH_TOKEN"
	}
	models.Providers["anthropic"] = builtin
	models.Providers["demo"] = schemas.Provider{Protocol: "demo"}
	return &Registry{models}, nil
}

// KeyVariables names the environment variables that may hold a provider's key.
func (r *Registry) KeyVariables() []string {
	names := []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OLLAMA_API_KEY"}
	for _, provider := range r.models.Providers {
		names = append(names, provider.APIKeyEnv)
	}
	return names
}

// Choose settles auto, a provider's name or provider/model on a model that can
// be called.
func (r *Registry) Choose(_ context.Context, choice string, options Options) (*Model, error) {
	if choice == config.Auto {
		choice = r.auto()
	}
	model, err := r.Lookup(choice, options)
	if err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(choice, "/")
	// A gateway named by ANTHROPIC_BASE_URL may need no key.
	provider := r.models.Providers[name]
	if provider.APIKeyEnv != "" && os.Getenv(provider.APIKeyEnv) == "" && (name != "anthropic" || provider.BaseURL == anthropicURL) {
		return nil, fmt.Errorf("provider %q has no key; set %s", name, provider.APIKeyEnv)
	}
	return model, nil
}

func (r *Registry) auto() string {
	switch {
	case r.models.Default != "" && r.models.Default != config.Auto:
		return r.models.Default
	case os.Getenv(r.models.Providers["anthropic"].APIKeyEnv) != "":
		return "anthropic"
	}
	return "demo"
}

// Lookup returns a model without checking that it can be called, which is
// enough to encode a request.
func (r *Registry) Lookup(choice string, _ Options) (*Model, error) {
	name, id, _ := strings.Cut(choice, "/")
	provider, known := r.models.Providers[name]
	switch {
	case !known:
		return nil, fmt.Errorf("provider %.80q does not exist; add it to %s, or %s", name, config.ModelsPath(),
			text.Suggest(name, slices.Sorted(maps.Keys(r.models.Providers))))
	case name == "demo":
		return &Model{Name: "demo/demo", ContextWindow: defaultWindow, Prices: &schemas.Prices{}, Notice: demoNotice, Protocol: demo{}}, nil
	case name == "anthropic":
		id = cmp.Or(id, anthropicModel)
	}
	base, err := url.Parse(provider.BaseURL)
	switch {
	case id == "":
		return nil, fmt.Errorf("provider %q needs a model; name one as %s/MODEL", name, name)
	case provider.Protocol == "":
		return nil, fmt.Errorf("provider %q has no protocol; set one in %s", name, config.ModelsPath())
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, fmt.Errorf("provider %q needs a base URL that starts with http:// or https://; set base_url in %s", name, config.ModelsPath())
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/v1") + "/v1/messages"
	return &Model{
		Name: name + "/" + id, ContextWindow: cmp.Or(provider.ContextWindow, defaultWindow), Prices: provider.Prices,
		Protocol: &anthropic{
			endpoint: newEndpoint(base.String(), provider), provider: name, model: id,
			maxTokens: cmp.Or(provider.MaxTokens, defaultMaxTokens),
			thinks:    strings.HasPrefix(id, "claude-") && strings.Contains(id, "-5-"),
		},
	}, nil
}

func newEndpoint(address string, provider schemas.Provider) endpoint {
	key := strings.TrimSpace(os.Getenv(provider.APIKeyEnv))
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"lernie"}, "Anthropic-Version": {"2023-06-01"}}
	if provider.APIKeyEnv == "ANTHROPIC_AUTH_TOKEN" {
		header.Set("Authorization", "Bearer "+key)
	} else if key != "" {
		header.Set("X-Api-Key", key)
	}
	for name, value := range provider.Headers {
		header.Set(name, value)
	}
	keyEnv := cmp.Or(provider.APIKeyEnv, "the variable that api_key_env names in "+config.ModelsPath())
	return endpoint{client: newClient(), url: address, header: header, key: key, keyEnv: keyEnv}
}
