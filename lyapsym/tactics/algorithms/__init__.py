"""The searches for method specs: potentials, weights of inequalities, settings and counterexamples."""
