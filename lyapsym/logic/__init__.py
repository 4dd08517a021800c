"""Statements, the rules that make theorems of them, and their reduction to goals. All of it is trusted."""
