from pdfcount._command import run

run()
