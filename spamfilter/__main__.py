from spamfilter.cli import main

main()
