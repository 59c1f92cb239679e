package main

import "lernie/internal/plug"

// features join every run. The file of a feature's verb adds it.
var features []plug.Feature
