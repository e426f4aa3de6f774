from medstress.cli import main

main(prog_name="medstress")
