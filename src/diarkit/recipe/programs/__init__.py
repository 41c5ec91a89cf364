"""The small programs that the recipe's steps call, and the Kaldi files that they read and write."""
