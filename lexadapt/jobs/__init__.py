"""The public jobs. Each resolves its inputs, calls a domain package and writes its outputs."""
