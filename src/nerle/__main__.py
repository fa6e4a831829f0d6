from nerle.cli import main

main()
