"""The trusted core: scalar goals, and the exact checker for their certificates and witnesses."""
