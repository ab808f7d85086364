"""Positions in which every move's value is exact: making them, storing them, and grading bots and replies on them."""

from peaktower.arena.puzzles.files import read_puzzles, write_puzzles
from peaktower.arena.puzzles.making import make_puzzles
from peaktower.arena.puzzles.puzzle import Puzzle, puzzle_reward
from peaktower.arena.puzzles.quizzes import Marks, Quiz, quiz

__all__ = ["Marks", "Puzzle", "Quiz", "make_puzzles", "puzzle_reward", "quiz", "read_puzzles", "write_puzzles"]
