from platform.papers.apn import PAPER as PAPER
