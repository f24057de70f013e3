from youden.cli.main import main

main()
