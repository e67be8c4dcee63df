"""What leaves the instructor's hands: the students' repo, and the Gradescope export."""
