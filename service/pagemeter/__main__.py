from pagemeter.cli import main

main()
