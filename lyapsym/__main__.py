from lyapsym.cli import main

main()
