"""The evidence of a bearing fault in a recording."""
