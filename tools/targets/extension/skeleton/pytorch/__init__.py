"""Expand PyTorch ops before conversion: each op that has a recipe gives way to ops that OpenVINO translates well."""
