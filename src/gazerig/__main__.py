from gazerig.cli.main import main

main()
