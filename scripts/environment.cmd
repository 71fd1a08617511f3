@echo off
rem Called by run.cmd and test.cmd: makes .venv and installs the checkout there, again whenever pyproject.toml changes.
rem Its argument is the extras, such as [test]. PYTHON may name the interpreter.
for %%f in ("%~dp0..") do set "root=%%~ff"
set "venv=%root%\.venv"
set "stamp=%venv%\installed%~1.toml"
if not exist "%stamp%" goto install
"%venv%\Scripts\python.exe" -c "import filecmp, sys; sys.exit(not filecmp.cmp(*sys.argv[1:], shallow=False))" "%root%\pyproject.toml" "%stamp%" <nul
if %errorlevel% equ 0 exit /b 0

:install
if defined PYTHON goto check
set "PYTHON=python"
py -c "" <nul >nul 2>&1
if %errorlevel% equ 0 set "PYTHON=py"

:check
"%PYTHON%" -c "import sys; sys.exit(sys.version_info < (3, 11))" <nul
if %errorlevel% neq 0 goto no_python
echo setting up .venv 1>&2
"%PYTHON%" -m venv "%venv%" <nul
if %errorlevel% neq 0 exit /b 1
"%venv%\Scripts\python.exe" -m pip install -q --disable-pip-version-check -e "%root%%~1" <nul 1>&2
if %errorlevel% neq 0 exit /b 1
copy /y "%root%\pyproject.toml" "%stamp%" >nul
exit /b 0

:no_python
echo Python 3.11 or later is needed 1>&2
exit /b 1
