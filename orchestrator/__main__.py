from ccladder.orchestrator.cli import main

main()
