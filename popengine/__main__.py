from popengine.cli import main

main()
