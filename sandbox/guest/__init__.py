"""The program that runs inside every sandbox, so that commands behave alike in all of them.

It travels as a zip archive and runs on the sandbox's Python: 3.9 or later, standard library only.
"""
