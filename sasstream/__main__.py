from sasstream.cli.app import main

main()
