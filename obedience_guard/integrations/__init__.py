"""Agent frameworks, each as a thin translation to the guard."""
