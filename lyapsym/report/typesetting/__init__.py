"""Formula trees as typeset mathematics: one walker, and a back end for each notation."""
