"""The region-held-out study, which measures dialect distance by recognition errors."""
