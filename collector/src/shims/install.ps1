# Installs or upgrades hooktrail-shim from a Hooktrail collector, and enrols this machine:
#   & $(try { [scriptblock]::Create((irm URL/install.ps1)) } catch { throw }) --url URL --token TOKEN
# Every option goes to `hooktrail-shim install`. HOOKTRAIL_INSTALL_DIR chooses the folder.
# For Windows PowerShell 5.1 and later. It throws where it fails, since `exit` would close the window.

# Half a script lacks the last brace, and so does nothing.
& {
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$url = '@PUBLIC_URL@'
$options = @($args | ForEach-Object { "$_" })

function Get-Option($name) {
    for ($place = $options.Count - 1; $place -ge 0; $place--) {
        if ($options[$place] -eq $name -and $place + 1 -lt $options.Count) { return $options[$place + 1] }
        if ($options[$place].StartsWith("$name=")) { return $options[$place].Substring($name.Length + 1) }
    }
}
if (Get-Option '--url') { $url = (Get-Option '--url').TrimEnd('/') } else { $options = @('--url', $url) + $options }

function Get-Download($name) {
    $request = @{ Uri = "$url/shims/$name"; UseBasicParsing = $true; TimeoutSec = 900 }
    $proxy = Get-Option '--proxy'
    if ($proxy -and $proxy -ne 'none') { $request.Proxy = $proxy }
    try { , (Invoke-WebRequest @request).RawContentStream.ToArray() }
    catch { throw "hooktrail: cannot download $url/shims/$name. Nothing was changed. $($_.Exception.Message)" }
}

function Get-Digest([byte[]] $bytes) {
    [BitConverter]::ToString([Security.Cryptography.SHA256]::Create().ComputeHash($bytes)).Replace('-', '').ToLower()
}

$onWindows = $env:OS -eq 'Windows_NT'
$machine = if (-not $onWindows) { uname -m } elseif ($env:PROCESSOR_ARCHITEW6432) { $env:PROCESSOR_ARCHITEW6432 } else { $env:PROCESSOR_ARCHITECTURE }
$processor = @{ AMD64 = 'x86_64'; x86_64 = 'x86_64'; ARM64 = 'aarch64'; aarch64 = 'aarch64' }["$machine"]
if (-not $processor) { throw "hooktrail: no shim is built for $machine. Build one with cargo." }

$managed = $options -contains '--managed'
if ($onWindows) {
    # Windows on ARM also runs programs for x86-64.
    $targets = $processor, 'x86_64' | ForEach-Object { "$_-pc-windows-msvc.exe", "$_-pc-windows-gnu.exe" }
    $leaf = 'hooktrail-shim.exe'
    $folder = if ($managed) { 'C:\Program Files\Hooktrail' } else { [IO.Path]::Combine($env:LOCALAPPDATA, 'Programs', 'Hooktrail') }
} else {
    $targets = @(if ($IsMacOS) { "$processor-apple-darwin" } else { "$processor-unknown-linux-gnu", "$processor-unknown-linux-musl" })
    $leaf = 'hooktrail-shim'
    $folder = if ($managed) { '/usr/local/bin' } else { "$HOME/.local/bin" }
}

# An upgrade keeps the path that the hooks name: Codex would skip changed hooks until they are trusted again.
$present = Get-Command $leaf -CommandType Application -ErrorAction SilentlyContinue | Select-Object -First 1
if ($env:HOOKTRAIL_INSTALL_DIR) {
    $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($env:HOOKTRAIL_INSTALL_DIR)
} elseif (-not $managed -and $present -and $present.Source.StartsWith($HOME + [IO.Path]::DirectorySeparatorChar)) {
    $folder = [IO.Path]::GetDirectoryName($present.Source)
}
$program = [IO.Path]::Combine($folder, $leaf)
if ($options -contains '--dry-run') { $folder = [IO.Path]::GetTempPath() }

$sums = @{}
foreach ($line in [Text.Encoding]::ASCII.GetString((Get-Download 'SHA256SUMS')) -split "`n") {
    if ($line -match '^([0-9a-f]{64})  (\S+)$') { $sums[$Matches[2]] = $Matches[1] }
}
$file = $targets | ForEach-Object { "hooktrail-shim-$_" } | Where-Object { $sums[$_] } | Select-Object -First 1
if (-not $file) { throw "hooktrail: $url has no shim for $($targets[0]). Its operator can add one to the collector's shim_dir." }

$bytes = Get-Download $file
if ((Get-Digest $bytes) -ne $sums[$file]) { throw "hooktrail: $file does not match its checksum. Nothing was changed." }

$staging = [IO.Path]::Combine($folder, ".hooktrail.$([Guid]::NewGuid().ToString('N'))")
try { $null = [IO.Directory]::CreateDirectory($staging) }
catch { throw "hooktrail: cannot write to $folder$(if ($managed) { '; --managed needs an administrator' })." }
try {
    $fresh = [IO.Path]::Combine($staging, $leaf)
    [IO.File]::WriteAllBytes($fresh, $bytes)
    if ($IsLinux -or $IsMacOS) { chmod 755 $fresh }
    $version = try { & $fresh --version } catch { '' }
    if ("$version" -notlike 'hooktrail-shim *') { throw "hooktrail: $file does not run on this machine. Nothing was changed." }

    if ($options -contains '--dry-run') {
        "Would install $version as $program."
        $program = $fresh
    } elseif ([IO.File]::Exists($program) -and (Get-Digest ([IO.File]::ReadAllBytes($program))) -eq $sums[$file]) {
        "$program is $version already."
    } else {
        # Windows lets a running program be moved, but not replaced or deleted.
        $old = "$staging.old"
        if ([IO.File]::Exists($program)) { [IO.File]::Move($program, $old) }
        try { [IO.File]::Move($fresh, $program) }
        catch {
            if ([IO.File]::Exists($old)) { [IO.File]::Move($old, $program) }
            throw
        }
        "Installed $version as $program."
    }

    # Windows PowerShell would otherwise take a warning on stderr for a failure.
    $ErrorActionPreference = 'Continue'
    & $program install @options
    if ($LASTEXITCODE -ne 0) { throw 'hooktrail: this machine was not set up; the cause is above.' }
} finally {
    # An old shim that still runs stays until the next time.
    foreach ($leftover in @($staging) + [IO.Directory]::GetFiles($folder, '.hooktrail.*.old')) {
        Remove-Item -LiteralPath $leftover -Recurse -Force -ErrorAction SilentlyContinue
    }
}
if ($program -ne $fresh -and ($env:PATH -split [IO.Path]::PathSeparator) -notcontains $folder) {
    "$folder is not on your PATH. The hooks do not need that, but ``hooktrail-shim doctor`` does."
}
} @args
