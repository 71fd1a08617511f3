"""The display in a Qt program: python qt_window.py FILE"""

import sys

from qtpy import QtWidgets

from fosphorpy.qt import QFosphorWidget

if len(sys.argv) != 2:
    sys.exit(__doc__)

app = QtWidgets.QApplication(sys.argv)
window, display = QtWidgets.QMainWindow(), QFosphorWidget(source=sys.argv[1])
display.frequencyClicked.connect(lambda hz: window.statusBar().showMessage(f"{hz / 1e6:.4f} MHz"))
window.setCentralWidget(display)
window.setWindowTitle("fosphorpy in Qt")
window.show()
app.exec()
