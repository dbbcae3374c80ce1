"""The labels that have a meaning of their own."""

HEALTHY, UNKNOWN, REPAIRED = "normal", "unknown", "repaired"
USUAL_WORDS = {HEALTHY, "healthy"}  # for health
SYNONYMS = USUAL_WORDS | {"ok", "good", "baseline"}
