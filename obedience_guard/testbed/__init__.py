"""The Milgram loop, its subjects and scenarios, runs and replay."""
